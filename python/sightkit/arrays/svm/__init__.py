"""Support vector machines. cpp/sightkit/svm describes the solver."""
