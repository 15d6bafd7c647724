#!/bin/sh
# Write random passwords to .env in this directory, unless that file exists.
set -eu
env_file="$(dirname "$0")/.env"
[ -e "$env_file" ] && exit
umask 077
for name in NEO4J_PASSWORD POSTGRES_PASSWORD AIRFLOW_PASSWORD AIRFLOW_JWT_SECRET; do
    echo "$name=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')"
done > "$env_file"
