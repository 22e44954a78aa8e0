"""What all services share: settings, access, gRPC hosting, metrics, health and shutdown."""
