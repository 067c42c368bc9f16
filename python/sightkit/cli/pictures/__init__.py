"""The pictures that commands write: masks, and copies of the images with what was found."""
