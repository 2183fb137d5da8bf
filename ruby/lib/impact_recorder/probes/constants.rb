# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # Constants reached by a computed name, which no source text shows. `constantize` ends up here too.
    module Constants
      def self.install = Watch.instance_methods_of(Module, %i[const_get const_defined?], :constant)
    end
  end
end
