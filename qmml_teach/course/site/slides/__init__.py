"""Slide decks: Markdown in slides/, figures from the chapters, shown by reveal.js. See docs/slides.md."""
