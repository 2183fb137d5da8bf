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
        (@waiting[name] ||= []) << [method, block]
        # What `ruby -r` names is loaded before RUBYOPT's entry.
        loaded(name)&.then { |mod| closed(mod) }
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
