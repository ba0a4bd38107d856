from callfront.banks.bank import linear_policy as linear_policy
