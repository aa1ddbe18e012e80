# The image of every node. Any Debian-based image with Python 3.11 or later and venv will do as a base.
ARG BASE_IMAGE=python:3.12.11-slim-bookworm
FROM ${BASE_IMAGE}

ENV PATH=/opt/quietloop/bin:$PATH NUMBA_CACHE_DIR=/var/cache/quietloop OPENBLAS_NUM_THREADS=1 PYTHONUNBUFFERED=1
WORKDIR /project
ENTRYPOINT ["quietloop"]

# Libraries first, so that an edit to the source does not install them again.
# A node draws no plots and brings no broker, which leaves out plotly and amqtt.
COPY pyproject.toml constraints.txt /src/
RUN cd /src && python3 -m venv /opt/quietloop \
 && python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    | grep -vE '^(plotly|amqtt)' | pip install --no-cache-dir --no-compile -c constraints.txt -r /dev/stdin \
 && cd /opt/quietloop/lib/python3*/site-packages \
 && rm -rf numba/tests numpy/*/tests scipy/*/tests scipy/*/*/tests pyarrow/tests pyarrow/include pyarrow/*flight*

# Any user may add to the compiled code, so that another scenario compiles only the parts that are new.
# The imports leave bytecode for the libraries' modules that a node loads.
COPY . /src
ARG SCENARIO=adet
RUN pip install --no-cache-dir --no-deps /src \
 && python -m quietloop.runners.precompile "$SCENARIO" \
 && python -c "import quietloop.cli.terminal, quietloop.record.families, quietloop.runners.recorder" \
 && chmod -R a+rwX $NUMBA_CACHE_DIR

USER 1000:1000
