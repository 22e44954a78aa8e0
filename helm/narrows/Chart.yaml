apiVersion: v2
name: narrows
description: Find a hidden target by asking unreliable sensors and people the most useful questions.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
