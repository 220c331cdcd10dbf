"""What grading found, in plain values that can be stored as JSON, and the sums that make a grade."""

import hashlib
from dataclasses import dataclass, field

NO_ANSWER = "No answer was given."
GRADE_AGAIN = "This exercise has to be graded again."


def key(*parts: str) -> str:
    """A name for a row, which a spreadsheet leaves alone. It would turn a student called 007 into 7."""
    return "k" + hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


@dataclass
class Exercise:
    """One student's exercise. An item of `work` is a kind (code, text, output or image) and its content."""

    name: str
    title: str
    worth: float
    earned: float = 0  # from the checks
    messages: list[str] = field(default_factory=list)
    work: list[list[str]] = field(default_factory=list)
    written_worth: float = 0  # the part of `worth` that a person gives
    answer: str = ""
    mark: float | None = None
    comment: str = ""
    by_hand: float | None = None  # points that stand in place of `earned` and `mark`

    @property
    def points(self) -> float | None:
        """None while a written answer waits for its mark."""
        if self.by_hand is not None:
            return self.by_hand
        return None if self.written_worth and self.mark is None else self.earned + (self.mark or 0)


@dataclass
class Result:
    """One student's grade. With no exercises, nothing could be graded, and the notes say why."""

    student: str
    notes: list[str]  # for the instructor
    exercises: list[Exercise] = field(default_factory=list)
    file: str = ""
    told: list[str] = field(default_factory=list)  # the only notes that the student sees
    penalty: float | None = None
    by_hand: float | None = None  # a score that stands in place of the tally
    comment: str = ""

    @property
    def tally(self) -> float | None:
        """The points so far, less any penalty. What was not graded has none, rather than a zero."""
        points = sum(item.earned if item.points is None else item.points for item in self.exercises)
        return round(max(points - (self.penalty or 0), 0), 6) if self.exercises else None

    @property
    def score(self) -> float | None:
        """What the student gets."""
        return self.tally if self.by_hand is None else self.by_hand

    @property
    def is_final(self) -> bool:
        """Whether the score waits for nothing."""
        waiting = any(item.points is None or GRADE_AGAIN in item.messages for item in self.exercises)
        return self.by_hand is not None or (bool(self.exercises) and not waiting)

    @property
    def decided(self) -> list[str]:
        """The decisions that change the points, in words."""
        by_hand = [item.name for item in self.exercises if item.by_hand is not None]
        words = [f"points set by hand ({', '.join(by_hand)})"] if by_hand else []
        if self.penalty:
            words.append(f"{'penalty' if self.penalty > 0 else 'bonus'} of {abs(self.penalty):g}")
        if self.by_hand is not None:
            words.append("score set by hand" + (f", in place of {self.tally:g}" if self.exercises else ""))
        return words

    @property
    def status(self) -> str:
        """``ok``, or everything that the instructor should know."""
        listed = {
            "no written answer": [item.name for item in self.exercises if item.mark == 0 and not item.answer],
            "to mark by hand": [item.name for item in self.exercises if item.points is None],
            "to grade again": [item.name for item in self.exercises if GRADE_AGAIN in item.messages],
        }
        notes = self.notes + [f"{what} ({', '.join(names)})" for what, names in listed.items() if names]
        return ("" if self.exercises else "not graded: ") + "; ".join(notes + self.decided) or "ok"

    def note(self, words: str) -> None:
        """Tell the instructor, once."""
        if words not in self.notes:
            self.notes.append(words)
