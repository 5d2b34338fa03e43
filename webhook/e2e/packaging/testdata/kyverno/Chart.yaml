apiVersion: v2
name: kyverno
description: A stand-in that owns its CRDs as templates, as Kyverno's chart does
version: 1.0.0
