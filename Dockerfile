# `--build-context build=DIR` replaces this stage with a folder that holds out/manager and out/pacer.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
# The image's name gives the programs their version.
ARG IMG=egress-pacer:dev
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath \
    -ldflags="-s -w -X github.com/egress-pacer/egress-pacer/pacer/version.stamped=$(hack/version.sh "$IMG")" \
    -o /out/ ./cmd/manager ./cmd/pacer

FROM scratch
COPY --from=build /out/manager /out/pacer /
USER 65532:65532
ENTRYPOINT ["/manager"]
