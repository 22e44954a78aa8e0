# KubeRay runs `ray` in a login shell, and /etc/profile has just reset PATH.
export PATH="/opt/narrows/venv/bin:$PATH"
