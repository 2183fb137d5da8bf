# frozen_string_literal: true

require_relative "guard"

module ImpactRecorder
  # Attaches to a library as it loads, so that none is ever required from here.
  module Libraries
    # Unbound, since classes override it and tests stub it.
    NAME = Module.instance_method(:name)

    @waiting = {}

    class << self
      # Yields the module of this name at the end of its first body in which `method` is defined.
      def on(name, method, &block)
        @trace ||= TracePoint.new(:end) { |event| closed(event.self) }.tap(&:enable)
        (@waiting[name] ||= []) << [method, block, @probe]
        # What `ruby -r` names is loaded before RUBYOPT's entry.
        loaded(name)&.then { |mod| closed(mod) }
      end

      # The hooks that the block sets up belong to this probe.
      def for_probe(name)
        @probe = name
        yield
      ensure
        @probe = nil
      end

      # Each probe's hook whose module has loaded without the method, as in a version that is newer than the probe.
      def missed
        @waiting.flat_map do |name, hooks|
          lost = hooks.select { |_, _, probe| probe && loaded(name) }
          lost.map { |method, _, probe| "#{probe} lacks #{name}##{method}" }
        end
      end

      def name_of(mod) = NAME.bind_call(mod)

      private

      def loaded(name)
        name.split("::").reduce(Object) do |outer, inner|
          break unless outer.constants(false).include?(inner.to_sym) && !outer.autoload?(inner)

          outer.const_get(inner, false)
        end
      end

      def closed(mod)
        waiting = @waiting[name_of(mod)] or return
        ready = waiting.select { |method, _| Guard.run { defines?(mod, method) } }
        waiting.replace(waiting - ready)
        ready.each { |_, block| Guard.run { block.call(mod) } }
      end

      def defines?(mod, method)
        [mod, mod.singleton_class].any? { |side| side.method_defined?(method) || side.private_method_defined?(method) }
      end
    end
  end
end
