#!/bin/sh
# Compiles the programs against Debian's libraries, and runs one. The driver cannot use a Unix
# socket, so it connects to PGPORT on this machine, as PGUSER, to PGDATABASE.
# usage: run.sh JdbcBill|HibernateBill
set -eu
cd "$(dirname "$0")"

classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
cp -r META-INF "$classes"
CLASSPATH=$classes
for jar in postgresql hibernate-core hibernate-entitymanager hibernate-commons-annotations \
  geronimo-jpa_2.0_spec geronimo-jta-1.2-spec antlr commons-collections3 dom4j javassist \
  slf4j-api slf4j-nop; do
  CLASSPATH=$CLASSPATH:/usr/share/java/$jar.jar
done
export CLASSPATH

javac -Xlint:all,-path -Werror -d "$classes" ./*.java
# Hibernate 3.6 defines its proxy classes in a way that Java 17 forbids by default.
java --add-opens java.base/java.lang=ALL-UNNAMED "$1" \
  "jdbc:postgresql://127.0.0.1:${PGPORT:-5432}/$PGDATABASE?user=$PGUSER"
