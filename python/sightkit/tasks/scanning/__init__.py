"""What detectors and pose share: templates, their examples, and the search of a pyramid."""
