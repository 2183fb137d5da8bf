# frozen_string_literal: true

module ImpactRecorder
  module Frameworks
    # minitest-reporters and others wrap a method by keeping it under an alias. Where a hook is prepended, that alias
    # is of the hook, which calls the wrapper again without end. So each such alias is turned to the method itself.
    module Aliases
      class << self
        def prepend_to(klass, hook)
          klass.prepend(hook)
          klass.extend(listener(:method_added, klass) { |name| mend(klass, hook, name) })
        end

        def prepend_to_singleton(mod, hook)
          mod.singleton_class.prepend(hook)
          mod.extend(listener(:singleton_method_added, mod) { |name| mend(mod.singleton_class, hook, name) })
        end

        private

        def listener(event, owner)
          Module.new do
            private

            define_method(event) do |name|
              Guard.run { yield name } if equal?(owner)
              super(name)
            end
          end
        end

        def mend(klass, hook, name)
          added = klass.instance_method(name)
          original = added.original_name
          return if original == name || !hook.method_defined?(original)
          return if added.source_location != hook.instance_method(original).source_location

          own = klass.instance_method(original)
          own = own.super_method while own&.source_location == added.source_location
          klass.remove_method(name).define_method(name, own) if own
        end
      end
    end
  end
end
