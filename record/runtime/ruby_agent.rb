# frozen_string_literal: true

# Preloaded into a service that profduel starts, so that rbspy may read it. Where Yama is on, as on
# Ubuntu, only ancestors may read a process unless it names another one.
module Profduel
  PR_SET_PTRACER = 0x59616d61

  def self.admit
    verbose = $VERBOSE
    $VERBOSE = nil
    syscall(Integer(ENV.fetch('PROFDUEL_PRCTL')), PR_SET_PTRACER, Integer(ENV.fetch('PROFDUEL_TRACER')))
  rescue KeyError, NotImplementedError, SystemCallError
    nil # rbspy reports it if the permission was needed.
  ensure
    $VERBOSE = verbose
  end

  # A forked worker does not inherit the permission.
  def _fork
    super.tap { |pid| Profduel.admit if pid.zero? }
  end
end

Profduel.admit
Process.singleton_class.prepend(Profduel) if Process.respond_to?(:_fork)
