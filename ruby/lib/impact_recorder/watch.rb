# frozen_string_literal: true

module ImpactRecorder
  # Shows a method's arguments to one of the extension's observers before the method runs.
  module Watch
    class << self
      def instance_methods_of(owner, names, observer)
        names.each do |name|
          visibility = visibility_of(owner, name) or next
          original = "#{name} without impact"
          owner.alias_method(original, name)
          owner.send(:private, original)
          Native.watch(owner, name.to_s, original, observer.to_s)
          owner.send(visibility, name)
        end
      end

      def singleton_methods_of(owner, names, observer) = instance_methods_of(owner.singleton_class, names, observer)

      private

      def visibility_of(owner, name)
        %i[public protected private].find { |visibility| owner.send(:"#{visibility}_method_defined?", name) }
      end
    end
  end
end
