# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # The factories that a test ran, with those they inherit from.
    module Factories
      # Associations run their factories through here too.
      module Run
        def run(...)
          Guard.run { Factories.note(self) }
          super
        end
      end

      def self.note(factory)
        while factory.is_a?(::FactoryBot::Factory)
          Native.note(:factory, factory.name)
          factory = factory.send(:parent)
        end
      end

      def self.install
        Libraries.on("FactoryBot::Factory", :parent) do |factory|
          factory.prepend(Run)
          Native.signal("factories")
        end
      end
    end
  end
end
