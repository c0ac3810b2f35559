# PostgreSQL with gpujoin. See docs/install.md.

ARG POSTGRES_IMAGE=postgres:18

# Its C and C++ libraries must be no newer than those of the other image.
ARG CUDA_IMAGE=nvidia/cuda:13.0.0-devel-ubuntu22.04

FROM ${CUDA_IMAGE} AS engine
ARG CUDA_ARCHS
COPY . /gpujoin
RUN make -C /gpujoin -j"$(nproc)" engine && strip /gpujoin/build/engine-cuda/gpujoin-engine

FROM ${POSTGRES_IMAGE} AS extension
RUN apt-get update && apt-get install -y --no-install-recommends \
	gcc libc6-dev make "postgresql-server-dev-$PG_MAJOR=$PG_VERSION"
COPY . /gpujoin
RUN make -C /gpujoin -j"$(nproc)" install NVCC= DESTDIR=/staged

FROM ${POSTGRES_IMAGE}
COPY --from=extension /staged/ /
COPY --from=engine /gpujoin/build/engine-cuda/gpujoin-engine /usr/lib/postgresql/$PG_MAJOR/lib/

# These make NVIDIA's container runtime mount the driver.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
