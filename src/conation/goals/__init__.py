"""The life of goals, tasks, questions and calendars."""
