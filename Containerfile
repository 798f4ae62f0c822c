# profduel in an image, for GitLab jobs and canary checks. Not yet tried with a container engine.
#
#     podman build -t profduel .
#
# A job that builds a service needs its tools too. Give their image as BASE, or copy the program:
#
#     COPY --from=profduel /opt/profduel /opt/profduel
ARG BASE=debian:bookworm-slim

FROM debian:bookworm-slim AS build
COPY . /source
RUN /source/scripts/tarball /profduel.tar.gz \
    && mkdir /opt/profduel \
    && tar -xzf /profduel.tar.gz -C /opt/profduel --strip-components=1

FROM $BASE
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/profduel /opt/profduel
ENV PATH=/opt/profduel/bin:$PATH
CMD ["profduel", "--help"]
