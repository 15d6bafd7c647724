FROM apache/airflow:3.4.1-python3.14

COPY --chown=airflow:root pyproject.toml README.md LICENSE /opt/tdne-ops/
COPY --chown=airflow:root tdne_ops /opt/tdne-ops/tdne_ops
# Pin Airflow to the image's version, so that pip does not change it.
RUN pip install --no-cache-dir "apache-airflow==${AIRFLOW_VERSION}" "/opt/tdne-ops[dask,fast]" networkx
COPY --chown=airflow:root dags /opt/airflow/dags

# A volume at this path shares the compiled kernels between containers.
ENV NUMBA_CACHE_DIR=/opt/airflow/kernels
RUN mkdir -p /opt/airflow/tdne-runs /opt/airflow/kernels
USER airflow
