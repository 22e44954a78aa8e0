"""The web application through which people play and supervise. It is an ordinary client of fusion."""
