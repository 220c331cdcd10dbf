"""Each kernel of the course's lab runs this before its first cell. It leaves no name behind."""

__import__("qmml_teach.course.history")
__import__("qmml_teach.course.floods")
