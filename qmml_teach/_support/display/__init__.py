"""Balls and sticks, and the HTML and scripts of sliders and 3D views."""
