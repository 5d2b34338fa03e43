apiVersion: v2
name: stile
description: An admission policy engine that runs Kyverno policies unchanged
type: application
# A release has its own version in both, and as the tag of the default image.
version: 0.1.0
appVersion: "0.1.0"
