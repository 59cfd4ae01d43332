"""From the local segmentation to speakers that hold for a whole recording."""
