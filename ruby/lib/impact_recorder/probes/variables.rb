# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # The names of the environment variables that are read. Their values never leave the process.
    module Variables
      def self.install
        Watch.singleton_methods_of(ENV, %i[[] fetch key? has_key? include? member? assoc], :variable)
        Watch.singleton_methods_of(ENV, %i[values_at slice], :variables)
        Watch.singleton_methods_of(ENV, %i[each each_pair keys to_a to_h to_hash select filter], :environment)
      end
    end
  end
end
