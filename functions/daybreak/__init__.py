"""Send each user something once per local date, at their own wall-clock time."""
