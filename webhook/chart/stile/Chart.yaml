apiVersion: v2
name: stile
description: An admission policy engine that runs Kyverno policies unchanged
type: application
version: 0.1.0
