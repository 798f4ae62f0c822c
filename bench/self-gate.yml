# profduel gates its own `compare`: build/profduel check --config bench/self-gate.yml
service: profduel
build: ../scripts/build
run: >
  rounds=../fixtures/recording-1/cpu/base;
  for _ in 1 2 3 4 5; do
    ../build/profduel compare $rounds $rounds --design paired --inconclusive pass > /dev/null || exit;
  done
paths: [../gate, ../profile, ../stats, ../util]
baseline: none
