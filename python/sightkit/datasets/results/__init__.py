"""Detections and poses in files: COCO's list of results, or CSV."""
