# scripts/image fills in the build information. BUILDER is any image with Go 1.26, sh, mkdir and CA certificates.
ARG BUILDER=golang:1.26

FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION REPOSITORY REVISION DATE_TIME
RUN info=post-publication-combiner/app/server && \
    CGO_ENABLED=0 go build -o /out/post-publication-combiner \
      -ldflags "-s -w -X $info.version=$VERSION -X $info.repository=$REPOSITORY -X $info.revision=$REVISION -X $info.dateTime=$DATE_TIME" . && \
    mkdir -p /writable/data && mkdir -m 1777 /writable/tmp

FROM scratch
ARG VERSION REPOSITORY REVISION DATE_TIME
LABEL org.opencontainers.image.title=post-publication-combiner \
      org.opencontainers.image.version=$VERSION \
      org.opencontainers.image.source=$REPOSITORY \
      org.opencontainers.image.revision=$REVISION \
      org.opencontainers.image.created=$DATE_TIME
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /writable/ /
COPY --from=build /out/post-publication-combiner /usr/local/bin/
ENV DATA_DIR=/data PATH=/usr/local/bin
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["post-publication-combiner"]
