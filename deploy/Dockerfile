# From the project's root: docker build --file deploy/Dockerfile --tag pcqa:0.1.0 .
FROM debian:12-slim AS build
WORKDIR /src
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
COPY deploy/install-packages deploy/install-toolchain deploy/
RUN deploy/install-packages build package toolchain && deploy/install-toolchain /opt/toolchain
ENV PATH=/opt/toolchain/bin:$PATH
COPY . .
RUN cmake --preset release -DPCQA_REQUIRE_LAZ=ON && cmake --workflow packages

FROM debian:12-slim
COPY --from=build /src/build/packages/pcqa_*.deb /src/build/packages/pcqa-server_*.deb /packages/
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends ca-certificates /packages/*.deb \
    && rm -r /packages /var/lib/apt/lists/*
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
# The server refuses this address until it is given TLS and a way to authenticate callers.
ENV PCQA_SERVER_LISTEN=0.0.0.0:50051
# With a GPU, the NVIDIA container runtime mounts the CUDA driver.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
EXPOSE 50051
ENTRYPOINT ["pcqa-server"]
