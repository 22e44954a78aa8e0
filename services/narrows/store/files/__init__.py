"""The blob store, which holds images and large blobs as files, and the roots of images used in place."""
