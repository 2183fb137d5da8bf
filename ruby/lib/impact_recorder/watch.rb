# frozen_string_literal: true

module ImpactRecorder
  # Shows a method's arguments to one of the extension's observers before the method runs.
  module Watch
    SUFFIX = " without impact"
    # Unbound, since errors override these.
    BACKTRACE = Exception.instance_method(:backtrace)
    SET_BACKTRACE = Exception.instance_method(:set_backtrace)

    class << self
      def instance_methods_of(owner, names, observer)
        names.each do |name|
          visibility = visibility_of(owner, name) or next
          original = "#{name}#{SUFFIX}"
          owner.alias_method(original, name)
          owner.send(:private, original)
          Native.watch(owner, name.to_s, original, observer.to_s)
          owner.send(visibility, name)
        end
      end

      def singleton_methods_of(owner, names, observer) = instance_methods_of(owner.singleton_class, names, observer)

      # Takes the wrapper's frame out of an error that is passing through it.
      def hide_from(error, original)
        lines = BACKTRACE.bind_call(error) or return
        ending = "#{original.name.delete_suffix(SUFFIX)}'"
        index = (1...lines.size).find { |at| lines[at].end_with?(ending) && lines[at - 1].end_with?(ending) }
        SET_BACKTRACE.bind_call(error, lines[0...index] + lines[(index + 1)..]) if index
      end

      private

      def visibility_of(owner, name)
        %i[public protected private].find { |visibility| owner.send(:"#{visibility}_method_defined?", name) }
      end
    end
  end
end
