"""Each kernel of the course's lab runs this before its first cell. It leaves no name behind."""

if "get_ipython" in globals():  # a plain Python in the lab's terminal may not have the course
    __import__("qmml_teach.course.history")
    __import__("qmml_teach.course.floods")
