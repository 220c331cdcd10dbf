"""Time qmml_teach and its peers on the same work, in one run: python benchmarks/speed.py [NAME ...]

A ratio is the peer's time over ours, so above 1 we are faster. Where the method is the same, the results must
agree. DScribe and qmllib are timed if they are installed.
"""

import sys
import warnings

from races import atoms, files, supervised, unsupervised
from sklearn.exceptions import ConvergenceWarning

RACES = {work.__name__: work for group in (supervised, unsupervised, atoms, files) for work in group.RACES}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(RACES):
        sys.exit(f"No benchmark is called {', '.join(unknown)}. Choose from {', '.join(RACES)}.")
    warnings.simplefilter("ignore", ConvergenceWarning)  # both sides stop after a fixed number of steps
    print("| Work | Peer | Ours (s) | Peer (s) | Ratio |\n|---|---|---|---|---|")
    for chosen in sys.argv[1:] or RACES:
        for large in False, True:
            RACES[chosen](large)
