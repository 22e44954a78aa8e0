"""A detector's boxes, from the files that detectors and labelling tools write.

`parsing` names a file's format, and that format's module reads it into a `listing`. `file` works out which
of the listed images is which of the user's, and `placing` turns the outlines into boxes in a scene.
`reading` has the public function.
"""
