FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
# Building fetches only the modules that these two programs need, and the cache keeps them.
RUN --mount=type=cache,target=/go/pkg/mod \
    GOOS=$TARGETOS GOARCH=$TARGETARCH make build VERSION=$VERSION && mkdir -p /folders/data /folders/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /folders/ /
COPY --from=build /src/dist/paddock-server /src/dist/paddock /usr/local/bin/
USER 65532:65532
ENV PATH=/usr/local/bin PADDOCK_LISTEN=:8080 PADDOCK_DATA_DIR=/data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=6s --start-period=30s CMD ["paddock-server", "healthcheck"]
ENTRYPOINT ["paddock-server"]
