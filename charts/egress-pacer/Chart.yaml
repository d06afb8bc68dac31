apiVersion: v2
name: egress-pacer
description: Paces the calls that pods make to outside APIs, with no change to the app.
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [rate-limit, egress, sidecar, operator]
sources: [https://github.com/egress-pacer/egress-pacer]
