"""The kernel that turns a detector's scores into boxes."""
