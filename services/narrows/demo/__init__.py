"""What `narrows demo` searches, and the detector that it searches with."""
