"""Whether a prohibition, a permission or a piece of hard advice applies to a deed, and why."""
