# Neo4j with the demo graph, and Airflow with the project's DAGs, for one machine.
# Run make-env.sh first. Log in to Airflow as admin, with AIRFLOW_PASSWORD from .env.
name: tdne

x-tdne: &tdne
  image: tdne-ops:local
  pull_policy: build
  build:
    context: ..
    dockerfile: docker/Dockerfile
  user: "50000:0"

services:
  neo4j:
    image: neo4j:5.26.30-community
    user: "7474:7474"
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?run docker/make-env.sh}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
    ports: ["127.0.0.1:7474:7474", "127.0.0.1:7687:7687"]
    volumes: ["neo4j:/data"]
    healthcheck:
      test: ["CMD", "wget", "-q", "--spider", "http://127.0.0.1:7474"]
      interval: 5s
      retries: 40

  postgres:
    image: postgres:17.6
    user: postgres
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-env.sh}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "airflow"]
      interval: 5s
      retries: 20

  demo-graph:
    <<: *tdne
    entrypoint: ["python", "-m", "tdne_ops.sandbox.demo"]
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_PASSWORD: ${NEO4J_PASSWORD}
    depends_on:
      neo4j: {condition: service_healthy}

  airflow:
    <<: *tdne
    command:
      - bash
      - -c
      - printf '{"admin":"%s"}' "$$ADMIN_PASSWORD" > /tmp/passwords.json && exec airflow standalone
    environment:
      ADMIN_PASSWORD: ${AIRFLOW_PASSWORD:?run docker/make-env.sh}
      AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /tmp/passwords.json
      AIRFLOW__CORE__LOAD_EXAMPLES: "false"
      AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run docker/make-env.sh}
      AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD}@postgres/airflow
      AIRFLOW_CONN_NEO4J_DEFAULT: neo4j://neo4j:${NEO4J_PASSWORD}@neo4j:7687
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["runs:/opt/airflow/tdne-runs", "kernels:/opt/airflow/kernels"]
    healthcheck:
      test: ["CMD", "curl", "--fail", "http://127.0.0.1:8080/api/v2/monitor/health"]
      interval: 10s
      retries: 30
    depends_on:
      postgres: {condition: service_healthy}
      demo-graph: {condition: service_completed_successfully}

  # With --profile dask, set dask_scheduler to tcp://dask-scheduler:8786. No port is published.
  dask-scheduler:
    <<: *tdne
    profiles: [dask]
    entrypoint: ["dask", "scheduler", "--no-dashboard"]
    healthcheck:
      test: ["CMD", "curl", "--fail", "http://127.0.0.1:8787/health"]
      interval: 5s
      retries: 20

  dask-worker:
    <<: *tdne
    profiles: [dask]
    entrypoint: ["dask", "worker", "tcp://dask-scheduler:8786", "--no-dashboard", "--dashboard-address", ":8790"]
    deploy: {replicas: 2}
    volumes: ["kernels:/opt/airflow/kernels"]
    healthcheck:
      test: ["CMD", "curl", "--fail", "http://127.0.0.1:8790/health"]
      interval: 5s
      retries: 20
    depends_on:
      dask-scheduler: {condition: service_healthy}

volumes:
  neo4j:
  postgres:
  runs:
  kernels:
