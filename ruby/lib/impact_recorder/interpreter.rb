# frozen_string_literal: true

module ImpactRecorder
  # Keeps Ruby itself from hiding events, or from making them dear.
  module Interpreter
    # Each file that is traced throws away all of a JIT's compiled code, which costs far more than the JIT saves.
    module NoJit
      def enable(**) = false
    end

    # One-shot coverage takes a line's events away after its first run, unless line events were ever on globally.
    module KeepLineEvents
      %i[setup start].each do |name|
        define_method(name) do |*modes, &block|
          TracePoint.new(:line) { nil }.tap(&:enable).disable if modes.grep(Hash).any? { |mode| mode[:oneshot_lines] }
          super(*modes, &block)
        end
        ruby2_keywords name
      end
    end

    # Ruby does not announce code that was compiled by hand.
    module TraceCompiled
      def eval
        Guard.run { Native.compiled(self, nil) }
        super
      end
    end

    class << self
      def install
        disable_jits if ENV.fetch("IMPACT_KEEP_JIT", "").empty?
        Libraries.on("Coverage", :start) { |coverage| coverage.singleton_class.prepend(KeepLineEvents) }
        RubyVM::InstructionSequence.prepend(TraceCompiled)
        # These leave the process without running its exit handlers.
        [Kernel, Kernel.singleton_class, Process.singleton_class].each do |owner|
          Watch.instance_methods_of(owner, %i[exit! exec], :exit)
        end
      end

      private

      def disable_jits
        %i[YJIT ZJIT].select { |name| RubyVM.const_defined?(name, false) }.each do |name|
          jit = RubyVM.const_get(name)
          jit.singleton_class.prepend(NoJit) if jit.respond_to?(:enable)
        end
      end
    end
  end
end
