# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # A `Singleton` is built by the first test that asks for it, and kept for all the others.
    module Singletons
      # Prepended to what `include Singleton` extends a class with.
      module Instance
        def instance = Probes.caching(Guard.run { "#{Libraries.name_of(self)}.instance" }) { super }
      end

      def self.install = Libraries.on("Singleton::SingletonClassMethods", :instance) { |mod| mod.prepend(Instance) }
    end
  end
end
