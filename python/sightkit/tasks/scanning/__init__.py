"""What detectors and pose share: templates, the search of a pyramid, and the latent SVM."""
