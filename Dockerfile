# ./dev build saker && packaging/image/stage
# docker build --build-arg BASE=debian:12-slim --tag saker:0.1.0 .
#
# Saker brings its own libraries, so the base may be of any distribution. It needs a shell and the
# usual tools, which BusyBox has.
ARG BASE=busybox
FROM ${BASE}

COPY build/image/ /
ENV PATH=/opt/saker/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
ENTRYPOINT ["saker"]
CMD ["daemon"]
