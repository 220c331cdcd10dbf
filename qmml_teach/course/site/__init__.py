"""What is built from the course: the site, the printable book and the slides."""
