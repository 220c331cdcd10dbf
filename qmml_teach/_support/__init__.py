"""The machinery below the methods. Nothing here is public, and no chapter needs the reader to open it."""
