"""Engine values to and from messages. Decoding validates, since a message may come from anyone."""
