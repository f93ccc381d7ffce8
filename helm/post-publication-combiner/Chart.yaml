apiVersion: v2
name: post-publication-combiner
description: Combines publish events into one complete, current message for each document
type: application
version: 1.0.0
appVersion: latest
# For sidecar containers and the sleep hook.
kubeVersion: ">=1.30.0-0"
